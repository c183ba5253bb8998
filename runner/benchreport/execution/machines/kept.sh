# kept.sh VERB PARENT ...: loaded data that outlives a run. An entry is a folder, and whole once it has a note.
#   list            prints each entry's name, last use, KiB and note
#   hold KEY        prints an entry of that key that nobody else has, and keeps it until its input closes
#   remove NAME...  removes those that nobody holds, and prints their names
verb=$1 root=$2/benchreport-kept-$(id -u)
shift 2
[ "$verb" = hold ] && mkdir -m 711 -- "$root" 2>/dev/null
[ -e "$root" ] || [ "$verb" = hold ] || exit 0
# Its parent may be open to all, and its data goes into a server.
if [ -L "$root" ] || [ ! -O "$root" ] || ! cd -- "$root"; then
    echo "$root is not a folder of yours. Remove it, or set hosts.NAME.scratch." >&2
    exit 1
fi
command -v flock >/dev/null || { echo "Keeping data needs flock. Install util-linux." >&2; exit 1; }

case $verb in
list)
    for name in *; do
        [ -d "$name" ] || continue
        printf '%s %s %s ' "$name" "$(stat -c %Y "$name")" "$(du -sk "$name" | cut -f 1)"
        cat "$name/note" 2>/dev/null
        echo
    done
    ;;
hold)
    # Variants that are alike each need their own.
    number=0
    while number=$((number + 1)) && name=$1-$number; do
        [ -d "$name" ] || mkdir -m 711 "$name" || [ -d "$name" ] || exit
        exec 9<"$name"
        flock -n 9 && touch -c "$name" && [ -d "$name" ] && break
    done
    echo "$root/$name"
    read -r _
    ;;
remove)
    for name; do
        [ -d "$name" ] || continue
        exec 9<"$name"
        flock -n 9 && rm -f "$name/note" && rm -rf -- "$name" && echo "$name"
    done
    ;;
esac
:
