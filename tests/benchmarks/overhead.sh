# overhead.sh FOLDER ROUNDS ROWS SECONDS: the starts, loads and tests of overhead.py, as one would script them.
set -eu
folder=$1 rounds=$2 rows=$3 seconds=$4
PATH=$PATH:/usr/sbin
socket=$folder/socket

sql() { mariadb --no-defaults --socket="$socket" --user=root -e "$1" >/dev/null; }

start() {
    mariadbd --no-defaults --user="$(id -un)" --datadir="$1" --socket="$socket" --skip-networking \
        --innodb-flush-log-at-trx-commit=2 2>/dev/null &
    server=$!
    until sql "SELECT 1" 2>/dev/null; do sleep 0.05; done
}

bench() {
    sysbench "$@" --mysql-socket="$socket" --mysql-user=root --table-size="$rows" --rand-type=uniform
}

for variant in a b; do
    mariadb-install-db --no-defaults --datadir="$folder/$variant" --force --skip-test-db \
        --auth-root-authentication-method=normal
    start "$folder/$variant"
    sql "CREATE DATABASE sbtest"
    bench oltp_point_select prepare
    kill "$server"
    wait "$server"
done

for _ in $(seq "$rounds"); do
    for variant in a b; do
        cp -a "$folder/$variant" "$folder/work"
        start "$folder/work"
        for test in oltp_read_only oltp_point_select oltp_insert; do
            bench "$test" run --time=1
            bench "$test" run --time="$seconds"
        done
        kill -KILL "$server"
        wait "$server" || :
        rm -rf "$folder/work"
    done
done
