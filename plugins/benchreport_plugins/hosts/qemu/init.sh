#!/bin/busybox sh
# The guest's first process. Its root is this machine's, read-only over 9p, under a writable layer on
# /dev/vda. That disk also holds /scratch and lasts across boots. A root shell then serves the channel.
export PATH=/bin
fail() {
    echo "benchreport: $*"
    exec busybox poweroff -f
}
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /host /disk /new
mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs devtmpfs /dev ||
    fail "the kernel lacks proc, sysfs or devtmpfs"
for module in /modules/*; do [ -f "$module" ] && insmod "$module"; done

mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 host /host ||
    fail "the kernel can't mount 9p over virtio"
mount -t ext4 /dev/vda /disk || fail "the kernel can't mount ext4 on a virtio disk"
mkdir -p /disk/upper /disk/work /disk/scratch
chmod 1777 /disk/scratch
mount -t overlay -o lowerdir=/host,upperdir=/disk/upper,workdir=/disk/work root /new ||
    fail "the kernel can't mount an overlay"

mkdir -p /new/scratch /dev/shm /dev/pts
mount -o bind /disk/scratch /new/scratch
mount -t tmpfs tmpfs /new/run
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
cp /bin/busybox /environment /new/run/
if mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 modules /modules; then
    mkdir -p "/new/lib/modules/$(uname -r)"
    mount -o move /modules "/new/lib/modules/$(uname -r)"
fi

hostname benchreport-guest
ip link set lo up
# QEMU's user-mode network, for treatments that fetch something.
if ip link set eth0 up 2>/dev/null; then
    ip address add 10.0.2.15/24 dev eth0
    ip route add default via 10.0.2.2
    rm -f /new/etc/resolv.conf
    echo 'nameserver 10.0.2.3' >/new/etc/resolv.conf
fi

tries=0
until channel=$(ls /dev/vport*p1 2>/dev/null); do
    [ $((tries += 1)) -le 100 ] || fail "the kernel has no virtio console"
    sleep 0.1
done
for folder in proc sys dev; do mount -o move /$folder /new/$folder; done
exec switch_root /new /run/busybox sh -c '
    /bin/sh -c ". /run/environment; exec /bin/sh" <>"$1" >&0
    /run/busybox kill -KILL -1
    /run/busybox sync
    /run/busybox mount -o remount,ro /scratch
    /run/busybox poweroff -f' init "$channel"
