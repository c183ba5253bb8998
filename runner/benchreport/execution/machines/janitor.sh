# benchreport-janitor OWNER FOLDER...
# Waits until its input closes, which happens however benchreport ends, then ends
# the run's processes and removes its folders. It touches only what bears OWNER.
owner=$1
shift
trap '' HUP INT TERM PIPE
while read -r _; do :; done

# The owner is in the environment, or on the command line of a server whose environment we may not read.
find_owned() {
    pids=
    for file in $(grep -lsia "[b]enchreport.owner=$owner" /proc/[0-9]*/environ /proc/[0-9]*/cmdline); do
        file=${file#/proc/}
        walk "${file%%/*}" '*' 2>/dev/null
    done
}

tries=0
while find_owned; [ -n "$pids" ] && [ "$tries" -lt 100 ]; do
    if [ "$tries" -eq 0 ]; then
        # A gentle end first lets a server free its shared memory.
        kill -TERM $pids
        kill -CONT $pids
    elif [ "$tries" -ge 20 ]; then
        kill -KILL $pids
    fi 2>/dev/null
    tries=$((tries + 1))
    sleep 0.1
done

for folder; do
    # What a treatment changed outside the folder, such as a mount, it left a script to put back.
    for undo in "$folder"/*/*.undo; do
        [ -O "$folder" ] && [ -O "$undo" ] && sh "$undo"
    done
    case $folder in
    */benchreport-"$owner") rm -rf -- "$folder" 2>/dev/null || { chmod -R u+rwX "$folder" && rm -rf -- "$folder"; } ;;
    esac
done
