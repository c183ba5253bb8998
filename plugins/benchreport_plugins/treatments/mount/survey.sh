# Prints what is known of the block device $1, as NAME=VALUE lines. Changes nothing.
set -e
device=$(readlink -f -- "$1") && [ -b "$device" ] || exit 0
each() { [ -z "$2" ] || printf '%s\n' "$2" | while IFS= read -r line; do printf '%s=%s\n' "$1" "$line"; done; }

# udev opens a device for a moment whenever it has been written to.
udevadm settle 2>/dev/null || :
# Assigned first, so that a tool that fails can't pass for one that found nothing.
nodes=$(lsblk --raw --noheadings --bytes --output KNAME,TYPE,MAJ:MIN,RO,SIZE,MODEL,MOUNTPOINT "$device")
signatures=$(wipefs --no-act --parsable "$device")
loops=$(losetup --noheadings --output NAME --associated "$device")
each node "$nodes"
each signature "$signatures"
each holder "$loops"
# lsblk leaves out a mapped device that has no node yet.
each holder "$(ls /sys/class/block/"${device##*/}"/holders)"
for file in $(find /proc/[0-9]*/fd -maxdepth 1 -lname "$device" 2>/dev/null); do
    { read -r name <"${file%/fd/*}/comm"; } 2>/dev/null && each opener "$name" || :
done
