#!/bin/sh
# Writes the C source that defines PRESETS, given the Lua files.
set -eu
echo '#include "script/presets.h"'
echo 'const Preset PRESETS[] = {'
for file in "$@"; do
    echo "    {\"$(basename "$file" .lua)\","
    sed -n 's/^  description = /     /p' "$file"
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/     "&\\n"/' "$file"
    echo '    },'
done
echo '    {0, 0, 0}};'
