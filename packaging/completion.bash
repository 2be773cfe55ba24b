# Bash completion for threadstat. Subcommands, flags and events come from the command itself.

_threadstat_subcommands() {
    "$1" --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'
}

# Prints `-s, --long VALUE` for each option of a subcommand.
_threadstat_options() {
    "$1" "$2" --help 2>/dev/null | sed -nE 's/^ {2,6}(-([^ ]| [^ ])*).*/\1/p'
}

_threadstat_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_threadstat_offer_files() {
    compopt -o filenames 2>/dev/null
    _threadstat_offer -f -- "$1"
}

# WORD CHOICES: completes the last item of a list with commas.
_threadstat_offer_item() {
    local last=${1##*,}
    _threadstat_offer -P "${1%"$last"}" -W "$2" -- "$last"
}

# PROGRAM SUBCOMMAND FLAG: prints those of the known values that the flag's help names.
_threadstat_choices() {
    local known
    case $3 in
    --by) known='name|thread|process|program|rank|host|region|mpi|function|library' ;;
    --format) known='table|json|csv|html|trace' ;;
    --domain) known='user|all' ;;
    --include | --exclude) return ;;
    --openmp | --mpi) known='on|off' ;;
    *) known='off|auto|inside|outside|papi|kernel|all|cpu|USR2' ;;
    esac
    "$1" "$2" --help | sed -nE "/^ {2,6}(-., )?$3 /{p;:more;n;/^ {7}/{p;b more}}" |
        grep -owE "$known" | sort -u
}

_threadstat_offer_pid() {
    _threadstat_offer -W "$(cd /proc && echo [0-9]*)" -- "$1"
}

# PROGRAM SUBCOMMAND FLAG WORD
_threadstat_offer_value() {
    case $3 in
    --events)
        _threadstat_offer_item "$4" "$("$1" list --names 2>/dev/null)"
        ;;
    --groups)
        _threadstat_offer_item "$4" "$("$1" list --all 2>/dev/null |
            sed -nE '/^Groups/,/^$/s/^  ([^ ]+) .*/\1/p')"
        ;;
    --by)
        _threadstat_offer_item "$4" "$(_threadstat_choices "$@")"
        ;;
    --functions)
        [[ $2 == list ]] && _threadstat_offer -c -- "$4"
        ;;
    --pid)
        _threadstat_offer_pid "$4"
        ;;
    --config | --output | --summary)
        _threadstat_offer_files "$4"
        ;;
    *)
        _threadstat_offer -W "$(_threadstat_choices "$@")" -- "$4"
        ;;
    esac
}

# PROGRAM-WORD-INDEX
_threadstat_offer_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _threadstat_offer -c -- "${COMP_WORDS[COMP_CWORD]}"
    else
        _threadstat_offer_files "${COMP_WORDS[COMP_CWORD]}"
    fi
}

_threadstat() {
    local program=${COMP_WORDS[0]} subcommand=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $subcommand == help ]]; then
        _threadstat_offer -W "$(_threadstat_subcommands "$program") --help --version" -- "$word"
        return
    fi

    # Bash makes a word of each `=` and `:`, which belongs with the words on both sides.
    local options index flag=
    options=$(_threadstat_options "$program" "$subcommand")
    for ((index = 2; index < COMP_CWORD; index++)); do
        case ${COMP_WORDS[index]} in
        = | : | ::) [[ $flag ]] || flag=value ;;
        -?*)
            [[ $subcommand/${COMP_WORDS[index]} =~ ^(run|top)/--$ ]] &&
                ((++index)) && flag='command' && break
            flag=$(grep -oE -e "(${COMP_WORDS[index]}, --[a-z-]+|${COMP_WORDS[index]}) [^-]" \
                <<<"$options" | grep -oE -m1 -e '--[a-z-]+')
            ;;
        *)
            [[ $subcommand == run && -z $flag ]] && flag='command' && break
            flag=
            ;;
        esac
    done

    if [[ $flag == command || ($subcommand == run && -z $flag && $word != -*) ]]; then
        _threadstat_offer_command "$index"
    elif [[ $flag ]]; then
        _threadstat_offer_value "$program" "$subcommand" "$flag" "${word#=}"
    elif [[ $word == -* ]]; then
        _threadstat_offer -W "$(grep -oE -e '--[a-z-]+' <<<"$options")" -- "$word"
    elif [[ $subcommand == compare ]]; then
        _threadstat_offer -c -- "$word"
    elif [[ $subcommand == attach ]]; then
        _threadstat_offer_pid "$word"
    elif [[ $subcommand != list && $subcommand != doctor && $subcommand != clean ]]; then
        _threadstat_offer_files "$word"
    fi
}

complete -F _threadstat threadstat
