# DEVICE UUID MOUNT_POINT CACHE_SETTING: puts a device back as it was found. Safe to repeat at any time.
# After a reboot the path may lead to another disk, so only one with this very filesystem is touched.
device=$(readlink -f -- "$1")
status=0 tries=0
while mountpoint -q -- "$3" && ! reason=$(umount -- "$3" 2>&1); do
    # A killed process lets go of its files only when its IO has ended.
    [ $((tries += 1)) -lt 30 ] || { echo "$reason" >&2 && status=1 && break; }
    sleep 1
done
case $(wipefs --no-act --parsable "$device" 2>/dev/null) in *",$2,"*) ;; *) exit $status ;; esac

if [ -n "$4" ]; then
    disk=${device##*/}
    [ "$(get_cache "$disk")" = "$4" ] || set_cache "$disk" "$4"
    [ "$(get_cache "$disk")" = "$4" ] || { echo "its write cache is no longer \"$4\"" >&2 && exit 1; }
fi
[ $status = 0 ] && wipefs --all --quiet "$device"
