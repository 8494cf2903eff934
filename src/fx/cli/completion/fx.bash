# Completion of fx for bash. In ~/.bashrc: eval "$(fx completion bash)"
_fx() {
    local current=${COMP_WORDS[COMP_CWORD]} flag= key= word offers=() index
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        # Bash makes three words of --flag=value.
        if [[ $word == = ]]; then
            flag=${flag:-=}
        elif [[ $flag ]]; then
            flag=
        elif [[ " @VALUED@ " == *" $word "* ]]; then
            flag=$word
        elif [[ $word != -* ]]; then
            key=${key:+$key }$word
        fi
    done
    [[ $current == = ]] && current=
    if [[ $flag ]]; then
        key=$flag
    elif [[ $current == -* ]]; then
        key=${key:+${key%% *} }-
    fi
    case $key in
@CASES@
    esac
    COMPREPLY=()
    if [[ ${offers[0]-} == / ]]; then
        compopt -o default 2>/dev/null
    else
        COMPREPLY=($(compgen -W "${offers[*]-}" -- "$current"))
    fi
}
complete -F _fx fx
