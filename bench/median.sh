# shellcheck shell=bash
# median_of EXPRESSION: the median, over the lines of standard input, of an awk expression.
median_of() {
    awk "{ print $1 }" | sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}
