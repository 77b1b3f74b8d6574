#!/bin/sh
# Stands in for python or pytest on a wrapper's PATH. A line such as `PYTHONPATH=src pytest` has
# dropped caveat's plugin, so this puts it back and then runs the real program.
probe=${0%/bin/*}
case :${PYTHONPATH-}: in
  *:"$probe":*) ;;
  *) export PYTHONPATH="$probe${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
rest=$PATH:
kept=
while [ -n "$rest" ]; do
  [ "${rest%%:*}" = "$probe/bin" ] || kept=$kept:${rest%%:*}
  rest=${rest#*:}
done
PATH=${kept#:}
exec "${0##*/}" "$@"
