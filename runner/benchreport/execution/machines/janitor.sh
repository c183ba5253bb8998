# benchreport-janitor OWNER FOLDER...
# Waits until its input closes, which happens however benchreport ends, then ends
# the run's processes and removes its folders. It touches only what bears OWNER,
# and the processes whose ids it is given on that input, since a command can drop its environment.
owner=$1
shift
trap '' HUP INT TERM PIPE

# Sets $birth, which tells a process from a later one with its id.
read_birth() {
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    set -- ${stat##*) }
    [ "$1" != Z ] && birth=${20}
}

named=
while read -r pid; do
    living=
    for each in $named; do
        [ -d "/proc/${each%:*}" ] && living="$living $each"
    done
    named=$living
    read_birth "$pid" && named="$named $pid:$birth"
done

# The owner is in the environment, or on the command line of a server whose environment we may not read.
find_owned() {
    pids=
    for each in $named; do
        read_birth "${each%:*}" && [ "$birth" = "${each#*:}" ] && walk "${each%:*}" '*' 2>/dev/null
    done
    # One that ignores the first signal must be found again, though its parent has gone.
    for pid in $pids; do
        read_birth "$pid" && case "$named " in *" $pid:$birth "*) ;; *) named="$named $pid:$birth" ;; esac
    done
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
