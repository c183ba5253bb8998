# benchreport-multiplexer TOKEN PATIENCE
# Runs many commands over one channel. Each line of input is a call of a function below. Each line of
# output is TOKEN, a job's number, a letter for its kind, and text. However the channel ends, the jobs end.
# Names that are used after a job's variables have been set start with br_, to keep clear of them.
br_token=$2 patience=$3 br_home=$PWD
br_newline='
'
for tool in sed stdbuf setsid mkfifo head; do
    command -v "$tool" >/dev/null || { echo "The host has no $tool." >&2 && exit 1; }
done
br_setsid=$(command -v setsid)
# A shell's background jobs ignore these signals, and dash can't undo that itself.
env --default-signal=INT true 2>/dev/null && br_env=$(command -v env) || br_env=
# In memory, it neither disturbs the disk under test nor fails when that is full.
br_folder=$(mktemp -d /dev/shm/benchreport-link.XXXXXX 2>/dev/null || mktemp -d /tmp/benchreport-link.XXXXXX) &&
    cd "$br_folder" && mkfifo out || exit 1

# Writes of up to 512 bytes to a pipe are never mixed, which other kinds of channel don't promise.
cat out &
exec 3>out 4<&0 5<&- >/dev/null 2>&1
trap '' PIPE

say() { printf '%s %s\n' "$br_token" "$*" >&3; }

# Tags each line, in pieces of 250 bytes; a shorter piece ends its line.
pump() {
    LC_ALL=C exec stdbuf -oL sed -n "/^$br_token /!{
s/.\\{250\\}/&\\n$br_token $1 /g
s/^/$br_token $1 /
}
P
D" >&3
}

# Stands between us and a job's input, so that a job that doesn't read holds up no other.
feed() {
    while IFS= read -r order; do
        case $order in
        text*) printf %b "${order#text}" ;;
        file*) cat "$br_job.${order#file}" ;;
        tell) say "$br_job fed" ;;
        close) exit ;;
        esac
    done <&6
}

# `become`, which the caller defines for each job, ends with these two.
find_program() {
    case $1 in
    */*) [ -f "$1" ] && [ -x "$1" ] ;;
    *) command -v -- "$1" >/dev/null ;;
    esac || refuse "$br_job" "there is no such program"
}

launch() {
    set -- ${br_env:+"$br_env" --default-signal=INT,QUIT} "$br_setsid" -- "$@"
    if [ -n "$br_metered" ] && [ -x /usr/bin/time ]; then
        exec /usr/bin/time -o "$br_folder/$br_job.peak" -f %M /bin/sh -c \
            'echo $$ >"$0" && echo "$1 $$" >&3 && shift && exec "$@" 3>&-' \
            "$br_folder/$br_job.pid" "$br_token $br_job started" "$@"
    fi
    read -r br_pid _ </proc/self/stat
    echo "$br_pid" >"$br_folder/$br_job.pid" || refuse "$br_job" "$br_folder can't be written"
    say "$br_job started $br_pid"
    exec "$@" 3>&-
}

refuse() {
    say "$1 refused $2"
    exit 127
}

supervise() {
    read -r began _ </proc/uptime
    (
        exec 2>&7 7>&- 6>&-
        trap - INT QUIT PIPE
        become
    )
    status=$?
    read -r ended _ </proc/uptime
    # A shell gives 128 + N for signal N and for that exit status alike, but remarks only on a signal.
    if [ "$status" -gt 128 ] && { [ -s "$br_job.remark" ] || [ "$status" = 130 ] || [ "$status" = 141 ]; }; then
        status=$((128 - status))
    fi
    peak=0
    [ ! -f "$br_job.peak" ] || while read -r line; do
        case $line in *signal*) status=-${line##* } ;; [0-9]*) peak=$line ;; esac
    done <"$br_job.peak"
    times >"$br_job.times"
    { read -r _ && read -r cpu; } <"$br_job.times"
    say "$br_job ended $status $began $ended $peak $cpu"
    [ "$br_lingers" = 1 ] && [ "$status" != -9 ] || { read -r pid <"$br_job.pid" && kill -s KILL -- "-$pid"; }
    : >"$br_job.pid"
    # What it started may hold the pipes open, so the token says where they end.
    echo "$br_token"
    echo "$br_token" >&7
    echo close >&6
}

start() {
    (
        br_job=$1 br_lingers=$2
        mkfifo "$br_job.in" || refuse "$br_job" "$br_folder can't be written"
        exec 6<>"$br_job.in"
        feed | { supervise 7>&1 >&5 5>&- 2>"$br_job.remark" | pump "$br_job err"; } 5>&1 | pump "$br_job out"
        rm -f "$br_job".*
    ) </dev/null &
    # Lets the shell forget those that have ended.
    jobs
}

order() { [ -p "$1.in" ] && printf '%s\n' "$2" 1<>"$1.in"; }

receive() {
    echo >heard
    if [ -p "$1.in" ]; then head -c "$3" >"$1.$2"; else head -c "$3"; fi || exit
    order "$1" "file$2"
}

running() { read -r pid <"$1" && [ -d "/proc/$pid" ]; }

send_signal() { running "$1.pid" && kill "-$2" "$pid"; }

end_tree() {
    pids=
    walk "$1" '*' STOP
    kill -s KILL $pids
}

end_job() { running "$1.pid" && end_tree "$pid"; }

ping() {
    echo >heard
    say 0 pong
}

hang_up() {
    trap '' HUP INT TERM
    kill -s KILL "$server"
    for input in *.in; do order "${input%.in}" close & done
    for file in *.pid; do
        running "$file" && kill -s TERM -- "-$pid" && kill -s CONT -- "-$pid"
    done
    tries=0
    while [ "$tries" -lt 6000 ]; do
        left=
        for file in *.pid; do
            running "$file" && ! grep -q '^State:.Z' "/proc/$pid/status" || continue
            left=yes
            # One that ignores hang-ups, as under nohup, has tidying to finish.
            [ "$tries" -lt 20 ] || grep -q '^SigIgn:.*[13579bdf]$' "/proc/$pid/status" || end_tree "$pid"
        done
        [ -n "$left" ] || break
        tries=$((tries + 1))
        sleep 0.1
    done
    cd / && rm -rf "$br_folder"
    kill -s TERM 0
    exit 0
}

while IFS= read -r request; do eval "$request"; done <&4 4<&- &
server=$!
exec 4<&- </dev/null
trap hang_up HUP INT TERM
{
    while sleep "$patience" && [ -s heard ]; do : >heard; done
    kill -s TERM $$
} &
printf '\n' >&3
say 0 ready
wait "$server"
hang_up
