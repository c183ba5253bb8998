# Defines how a disk's own write cache is read and set. $1 is the disk's name in /sys/block.
# queue/write_cache is never written: it only stops the kernel's flushes, while the disk goes on caching.

# A virtio or SCSI disk's file, which passes a change on to the disk and then asks it again.
cache_file() {
    for file in /sys/block/"$1"/cache_type /sys/block/"$1"/device/scsi_disk/*/cache_type; do
        [ -f "$file" ] && echo "$file" && return
    done
    return 1
}

# NVMe's cache belongs to the controller, so the disk must be its only one.
controller() {
    case $1 in nvme*) ;; *) return 1 ;; esac
    folder=$(readlink -f /sys/block/"$1"/device)
    [ "$(ls "$folder" | grep -Ec '^nvme[0-9]+n[0-9]+$')" = 1 ] || return 1
    set -- $({ echo "${folder##*/}" && ls "$folder"; } | grep -E '^nvme[0-9]+$')
    [ $# = 1 ] && echo "/dev/$1"
}

get_cache() {
    if file=$(cache_file "$1"); then
        cat "$file"
    elif node=$(controller "$1"); then
        case $(nvme get-feature "$node" --feature-id=6) in
        *[Vv]alue:*0) echo "write through" ;;
        *[Vv]alue:*1) echo "write back" ;;
        esac
    fi
}

set_cache() {
    if file=$(cache_file "$1"); then
        printf '%s\n' "$2" | tee "$file" >/dev/null
    else
        case $2 in "write back") value=1 ;; *) value=0 ;; esac
        node=$(controller "$1") && nvme set-feature "$node" --feature-id=6 --value=$value >&2
    fi
}
