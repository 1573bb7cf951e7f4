# The watcher reads this from a pipe, as it does the gateway's commands: `mark=` and `id=` for the
# server, and later `ask` and `finish`. If the pipe closes sooner, the gateway has died.
trap '' TERM HUP
trap 'sleep 1; ask; sleep 2; finish' EXIT
PATH=$PATH:/usr/bin:/bin

# Sets name, state, parent and group to those of process $1.
look() {
    read -r line <"/proc/$1/stat" || return
    name=${line#*\(}
    name=${name%\)*}
    set -- ${line##*\)}
    state=$1 parent=$2 group=$3
}

marked() {
    grep -ls "^Max file locks  *$mark " "$@"
}

# Whether process $1 is, or runs under, a program that the user goes on using.
is_users() {
    while [ "$(marked "/proc/$1/limits")" ] && look "$1"; do
        case $name in
        tmux* | screen | SCREEN | zellij | gpg-agent | ssh-agent | conmon | xdg-open | code | codium | cursor | zed*)
            return 0 ;;
        firefox* | chrom* | brave* | msedge | vivaldi* | opera)
            grep -qE -e '-(headless|remote-debugging|juggler|marionette)' "/proc/$1/cmdline" || return 0 ;;
        esac
        set -- "$parent"
    done
    return 1
}

# The server's descendants that have left its process groups.
strays() {
    [ "$mark" ] || return
    for file in $(marked /proc/[0-9]*/limits); do
        pid=${file#/proc/}
        pid=${pid%/*}
        look "$pid" && [ "$state" != Z ] && [ "$group" != $$ ] && [ "$group" != "$id" ] &&
            ! is_users "$pid" && echo "$pid"
    done
}

ask() {
    asked=$(strays)
    kill -s TERM -- $asked ${id:+-$id} 0
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        [ "$asked" ] && [ "$(strays)" ] || break
        sleep 0.2
    done
}

finish() {
    # One may start another between the look and the signal.
    for _ in 1 2 3 4 5; do
        left=$(strays)
        [ "$left" ] || break
        kill -s KILL -- $left
    done
    kill -s KILL -- ${id:+-$id} 0
}
