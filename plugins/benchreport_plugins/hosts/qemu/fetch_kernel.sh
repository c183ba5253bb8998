# Unpacks the Debian kernel package $1 as the folder $2, which appears only once it is whole.
set -e
draft=$(mktemp -d "${2%/*}/draft.XXXXXX")
trap 'rm -rf "$draft"' EXIT
cd "$draft"
# A newer image package is a stub, which depends on the kernel and its modules.
parts=$(LC_ALL=C apt-cache depends "$1" | sed -n -E 's/^ *(Pre)?Depends: (linux-(binary|modules)-.*)/\2/p')
apt-get download -qq "$1" $parts
mkdir files
# Most of a kernel's size is drivers for hardware that no guest has.
for package in ./*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x -C files --exclude='*/kernel/sound' --exclude='*/drivers/gpu' \
        --exclude='*/drivers/media' --exclude='*/drivers/net/*/*' --exclude='*/drivers/infiniband' \
        --exclude='*/drivers/usb' --exclude='*/drivers/iio' --exclude='*/drivers/staging'
done
[ -d files/lib ] || ln -s usr/lib files/lib
release=$(ls files/lib/modules)
mkdir -p files/boot
[ -e "files/boot/vmlinuz-$release" ] || mv "files/lib/modules/$release/vmlinuz" "files/boot/vmlinuz-$release"
PATH=$PATH:/usr/sbin:/sbin depmod -b files "$release"
mv -T files "$2" || [ -d "$2" ]
