# Written by Seatrial. Notes in the log each command of `setup` or `run` that fails with nothing to guard it.
# Arguments: `setup` or `run`, and then the functions that the text defines. Other functions and sourced files may fail
# inside. A note is: kind, status, the log's size now, the pipeline's length, the log's size at the last commands; text.
seatrial_part=$1 seatrial_own=" main ${*:2} " seatrial_seen= seatrial_outer= seatrial_stopping= seatrial_quiet=0
seatrial_commands=() seatrial_starts=() seatrial_owners=() seatrial_texts=() seatrial_since=()
exec {seatrial_log}>&1

seatrial_measure() {
    local label
    IFS=$' \t' read -r label seatrial_size <"/proc/self/fdinfo/$seatrial_log" || seatrial_size=0
} 2>/dev/null

# Whether this subshell prints code that `setup` will run.
seatrial_prints_setup() {
    case "$seatrial_part $seatrial_outer" in "setup eval "* | "setup source "* | "setup . "*) return 0 ;; esac
    return 1
}

# The DEBUG trap: each command's text, and where in the log its output begins, at each depth of calls.
seatrial_before() {
    # Bash 4 changes BASH_COMMAND inside the ERR trap too.
    [[ ${FUNCNAME[*]} != *" seatrial_failed "* ]] || return 0
    local depth=${#FUNCNAME[@]} seen=$seatrial_seen
    seatrial_seen=$BASH_COMMAND
    [[ $seatrial_own == *" ${FUNCNAME[1]} "* && $BASH_COMMAND != seatrial_[!l]* ]] || return 0
    # It also runs before the ERR trap, with the last command that ran, however deep that was.
    [[ $1 == 0 || $seen != "$BASH_COMMAND" ]] || return 0
    seatrial_commands[depth]=$BASH_COMMAND
    case $BASH_COMMAND in
    "( "*) return 0 ;;
    kill\ *%* | kill\ *--* | pkill\ * | killall\ *) seatrial_stopping=stopped ;;
    esac
    if ((BASHPID == $$)); then seatrial_outer=$BASH_COMMAND; elif seatrial_prints_setup; then set -o pipefail; fi
    local starts=${seatrial_starts[depth]-}
    seatrial_measure
    seatrial_starts[depth]="$seatrial_size,${starts:0:80}"
}

# Kind, status, the pipeline's length, starts, text. A loop cannot fill the log with failures that printed nothing.
seatrial_write() {
    local text=${5:0:200}
    seatrial_measure
    [[ $1 == fatal || $2 -gt 128 || $3 != 1 || ${4%%,*} != "$seatrial_size" ]] || ((seatrial_quiet++ < 20)) || return 0
    printf '\n@seatrial-job command %s %s %s %s %s %s\n' \
        "$1" "$2" "$seatrial_size" "$3" "${4:-0}" "${text//$'\n'/ }" >&"$seatrial_log"
}

# The ERR trap. Arguments: the status, the pipeline's length, and the last command that ran.
seatrial_failed() {
    local kind=command status=$1 length=$2 text=${seatrial_commands[${#FUNCNAME[@]}]-$3} frame=1
    if [[ ${FUNCNAME[1]} == seatrial_missed ]]; then
        kind=$seatrial_kind status=$seatrial_code length=$seatrial_length text=$seatrial_link frame=2
    fi
    [[ $seatrial_own == *" ${FUNCNAME[frame]} "* ]] || return 0
    local depth=$((${#FUNCNAME[@]} - frame + 1))
    if [[ $seatrial_part == setup && $kind == command && ${FUNCNAME[frame]} == main ]]; then
        ((BASHPID != $$)) || seatrial_fail "setup $text" >&"$seatrial_log"
        if ((status != 141)) && seatrial_prints_setup; then builtin kill -USR2 $$; fi
    fi
    # A function of its own that ends with `[ -f x ] && ...` only passes on the answer.
    [[ $3 != "["* || $seatrial_own != *" ${text%% *} "* ]] || return 0
    local starts=${seatrial_starts[depth]-}
    [[ $text != wait\ * || -z ${seatrial_waited-} ]] || starts=$seatrial_waited text=$seatrial_awaited
    seatrial_write "$kind" "$status" "$length" "$starts" "$text"
    seatrial_waited=
}

# `a` failed in `a && b`. Bash runs the ERR trap for `false` only if nothing further out guards the list.
seatrial_missed() {
    seatrial_code=$? seatrial_length=${#PIPESTATUS[@]} seatrial_kind=$1 seatrial_link=$2
    local options=$-
    set +e
    false
    [[ $options != *e* ]] || set -e
}
seatrial_again() { return "$seatrial_code"; }

seatrial_started() {
    local starts=${seatrial_starts[${#FUNCNAME[@]}]-0}
    seatrial_owners[$!]=$BASHPID seatrial_texts[$!]=$1 seatrial_since[$!]=${starts%%,*}
}

# Kind, process. Takes the status of a background command, which a bare `wait` would drop.
seatrial_collect() {
    local status=0
    [[ ${seatrial_owners[$2]} == "$BASHPID" ]] || return 0
    builtin wait "$2" 2>/dev/null || status=$?
    ((status == 0)) || seatrial_write "${seatrial_stopping:-$1}" "$status" 1 "${seatrial_since[$2]}" "${seatrial_texts[$2]}"
    unset "seatrial_owners[$2]"
}

wait() {
    local word left=$#
    seatrial_waited=
    (($#)) || for word in "${!seatrial_owners[@]}"; do seatrial_collect "${seatrial_last:-background}" "$word"; done
    for word; do
        left=$((left - 1))
        [[ $word && $word != *[!0-9]* && ${seatrial_owners[word]-} ]] || continue
        # Only the last one's status is returned.
        if ((left)) && [[ $1 != -* ]]; then seatrial_collect background "$word"; continue; fi
        seatrial_waited=${seatrial_since[word]} seatrial_awaited=${seatrial_texts[word]}
        unset "seatrial_owners[word]"
    done
    builtin wait "$@"
}

# A helper that the script ends may exit as it likes.
kill() {
    local word
    builtin kill "$@" || return
    [[ ${1-} == -0 ]] || for word; do [[ -z $word || $word == *[!0-9]* ]] || unset "seatrial_owners[word]"; done
}

# The last line of a `run` with `&`, which may have set an EXIT trap of its own.
seatrial_finish() {
    local process
    for process in "${!seatrial_owners[@]}"; do
        builtin kill -0 "$process" 2>/dev/null || seatrial_collect background "$process"
    done
    exit "$1"
}

# The EXIT trap of `run`. A helper may be meant to run for ever, so what is left gets three seconds.
seatrial_leave() {
    local process rounds=0
    trap - DEBUG ERR
    (($1)) || for process in "${!seatrial_owners[@]}"; do
        while builtin kill -0 "$process" && ((rounds++ < 15)); do command -p sleep 0.2; done
        if builtin kill -0 "$process"; then
            seatrial_write running 0 0 0 "${seatrial_texts[process]}"
        else
            seatrial_collect background "$process"
        fi
    done
}

seatrial_unwatch() {
    unset -f wait kill
    exec {seatrial_log}>&-
}

if [[ $seatrial_part == run ]]; then
    trap '{ seatrial_leave $?; } 2>/dev/null' EXIT
else
    trap 'seatrial_fail "setup $seatrial_outer" >&"$seatrial_log"' USR2
fi
set -ET
# The last argument keeps $_ as it was, and the redirection keeps the traps out of `set -x`.
trap '{ seatrial_failed $? ${#PIPESTATUS[@]} "$BASH_COMMAND" "$_"; } 2>/dev/null' ERR
trap '{ seatrial_before $? "$_"; } 2>/dev/null' DEBUG
