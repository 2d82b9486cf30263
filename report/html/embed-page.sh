#!/bin/sh
# Writes the C source that defines the HTML report's style and script, given the CSS file and then
# the JavaScript files.
set -eu
as_string() {
    echo "const char $1[] ="
    shift
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/    "&\\n"/' "$@"
    echo '    ;'
}
as_string PAGE_STYLE "$1"
shift
as_string PAGE_SCRIPT "$@"
