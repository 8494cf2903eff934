#compdef fx
# Completion of fx for zsh. In ~/.zshrc, after compinit: eval "$(fx completion zsh)"
_fx() {
  local flag= key= word
  local -a offers
  for word in "${(@)words[2,CURRENT-1]}"; do
    if [[ -n $flag ]]; then
      flag=
    elif [[ " @VALUED@ " == *" $word "* ]]; then
      flag=$word
    elif [[ $word != -* ]]; then
      key=${key:+$key }$word
    fi
  done
  if [[ -n $flag ]]; then
    key=$flag
  elif [[ $PREFIX == --*=* ]]; then
    key=${PREFIX%%=*}
    compset -P 1 '*='
  elif [[ $PREFIX == -* ]]; then
    key=${key:+${key%% *} }-
  fi
  case $key in
@CASES@
  esac
  if [[ $offers[1] == / ]]; then
    _files
  else
    _describe fx offers
  fi
}
# Saved as _fx in $fpath, this file is itself the function.
if [[ $funcstack[1] == _fx ]]; then
  _fx "$@"
else
  compdef _fx fx
fi
