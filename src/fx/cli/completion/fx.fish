# Completion of fx for fish: fx completion fish > ~/.config/fish/completions/fx.fish
function __fx_offers
    set -l current (commandline -ct)
    set -l flag
    set -l said
    set -l offers
    for word in (commandline -opc)[2..]
        if test -n "$flag"
            set flag
        else if contains -- $word @VALUED@
            set flag $word
        else if not string match -q -- '-*' $word
            set -a said $word
        end
    end
    set -l key "$said"
    if test -n "$flag"
        set key $flag
    else if string match -q -- '-*' "$current"
        set key (string join -- ' ' $said[1] -)
    end
    switch "$key"
@CASES@
    end
    if test "$offers" = /
        __fish_complete_path "$current"
    else
        string join \n -- $offers
    end
end
complete -c fx -f -a '(__fx_offers)'
