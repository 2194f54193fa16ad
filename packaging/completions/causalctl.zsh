#compdef causalctl
# Verbs and options come from causalctl's own help, so that they cannot go stale.

local -a command=($words[1]) verbs ids
while verbs=(${(f)"$($command --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\)   */\1:/p')"}) && (($#verbs)); do
    if ((CURRENT == 2)); then
        _describe verb verbs
        return
    fi
    [[ -n ${verbs[(r)${(b)words[2]}:*]} ]] || return 1
    command+=($words[2])
    shift words
    ((CURRENT--))
done

local -a specs profiles=(${(Q)words[2]})
_causalctl_endpoints() {
    compadd -- ${(f)"$($command[1] report ${profiles/#\~/$HOME} --format json 2>/dev/null |
        sed -n '/^  "endpoints": \[/,/^  \]/s/^      "name": "\(.*\)",$/\1/p')"}
}

local line option action
for line in ${(f)"$($command --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[^ ]*\)  */\2 /p')"}; do
    option=${line%% *}
    case $option in
    --pid=* | --with=*) action=_pids ;;
    --comm=*) action=_process_names ;;
    --endpoint=*) action=_causalctl_endpoints ;;
    *\|*) action="(${${option#*=}//\|/ })" ;;
    *=FILE | *=DIR | *=PATH) action=_files ;;
    *) action=' ' ;;
    esac
    if [[ $option == *=* ]]; then
        specs+=("*${option%%=*}=[${${line#* }//[\[\]]/}]:${option#*=}:$action")
    else
        specs+=("${option}[${${line#* }//[\[\]]/}]")
    fi
done

case $command[-1] in
run) specs+=('*::command:_normal') ;;
status | stop | remove | report | whatif | plan | why | diff)
    ids=(${(f)"$($command[1] experiment list 2>/dev/null | sed '1d; s/ .*//')"})
    if [[ $command[2] == experiment ]]; then
        specs+=("*:id:($ids)")
    else
        specs+=("*:profile:_alternative 'ids:id:($ids)' 'files:file:_files'")
    fi
    ;;
*) specs+=('*:file:_files') ;;
esac
_arguments -S $specs
