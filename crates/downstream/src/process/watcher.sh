# The watcher reads this from a pipe, as it does the gateway's commands: `mark=` and `id=` for the
# server, and later `ask` and `finish`. If the pipe closes sooner, the gateway has died.
trap '' TERM HUP
trap 'sleep 1; ask; sleep 2; finish' EXIT
PATH=$PATH:/usr/bin:/bin

# Sets name, parent and group to those of process $1. Fails if it has ended.
look() {
    read -r line <"/proc/$1/stat" || return
    name=${line#*\(}
    name=${name%\)*}
    set -- ${line##*\)}
    parent=$2 group=$3
    [ "$1" != Z ]
}

# Whether process $1 is, or runs under, a program that the user goes on using.
is_users() {
    while look "$1"; do
        case $marked in */"$1"/*) ;; *) break ;; esac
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

# Sets strays to the server's descendants that have left its process groups.
find_strays() {
    strays=
    [ "$mark" ] || return
    marked=$(grep -ls "^Max file locks  *$mark " /proc/[0-9]*/limits)
    for file in $marked; do
        pid=${file#/proc/}
        pid=${pid%/*}
        look "$pid" && [ "$group" != $$ ] && [ "$group" != "$id" ] &&
            ! is_users "$pid" && strays="$strays $pid"
    done
}

ask() {
    find_strays
    kill -s TERM -- $strays ${id:+-$id} 0
    for _ in 1 2 3 4; do
        for pid in $strays; do
            look "$pid" && sleep 0.5 && break
        done
    done
}

finish() {
    # One may start another between the look and the signal.
    for _ in 1 2 3 4 5; do
        find_strays
        [ "$strays" ] || break
        kill -s KILL -- $strays
    done
    kill -s KILL -- ${id:+-$id} 0
}
