# shellcheck shell=bash
# Completion for causalctl. Verbs and options come from its own help, so that they cannot go stale.

_causalctl_verbs() { "$@" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p'; }

# Names come from other users, so they are compared and quoted, and never expanded as `compgen -W` would.
_causalctl_offer() {
    local word
    while IFS= read -r word; do
        [[ $word != "${COMP_WORDS[COMP_CWORD]}"* ]] || COMPREPLY+=("$(printf %q "$word")")
    done
}

_causalctl_words() {
    local verbs index=1 command=("${COMP_WORDS[0]}")
    while verbs=$(_causalctl_verbs "${command[@]}") && [[ $verbs ]]; do
        if ((index == COMP_CWORD)); then
            echo "$verbs"
            return
        fi
        grep -qxF -- "${COMP_WORDS[index]}" <<<"$verbs" || return 0
        command+=("${COMP_WORDS[index++]}")
    done

    case ${COMP_WORDS[COMP_CWORD - 1]}:${COMP_WORDS[COMP_CWORD]}:${command[-1]} in
    --pid:* | --with:*) (cd /proc && printf '%s\n' [0-9]*) ;;
    --comm:*) cat /proc/[0-9]*/comm ;;
    --unit:*) systemctl list-units --plain --no-legend --state=running | cut -d ' ' -f 1 ;;
    --mode:*) printf '%s\n' function line ;;
    --method:*) printf '%s\n' auto forecast trials ;;
    --endpoint:*)
        "${COMP_WORDS[0]}" report "${COMP_WORDS[2]}" --format json | sed -n '/^  "endpoints": \[/,/^  \]/s/^      "name": "\(.*\)",$/\1/p'
        ;;
    --format:*) "${command[@]}" --help | sed -n 's/^ *--format=\([a-z|]*\) .*/\1/p' | tr '|' '\n' ;;
    -*:*) [[ ${COMP_WORDS[COMP_CWORD]} == -* ]] || return 0 ;;&
    *:-*) "${command[@]}" --help | sed -n 's/^  \(-., \)\?\(--[a-z0-9-]*\).*/\2/p' ;;
    *:status | *:stop | *:remove | *:report | *:whatif | *:plan | *:why | *:diff)
        "${COMP_WORDS[0]}" experiment list | sed '1d; s/ .*//'
        [[ ${command[1]} == experiment ]] || compgen -f -- "${COMP_WORDS[COMP_CWORD]}"
        ;;
    esac
}

_causalctl() {
    COMPREPLY=()
    _causalctl_offer < <(_causalctl_words 2>/dev/null)
}

complete -o default -F _causalctl causalctl
