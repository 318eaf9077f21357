#!/usr/bin/env bash
# Assigns every number that one person owns to another, and prints the receipt
# as JSON. It needs bash and curl 7.76 or later.
#
#   handover-curl.sh FROM TO REASON
#
# PINWARD_ADDR names the server. PINWARD_TOKEN has the role automation or admin.
# It exits with 0 if the handover completed, 3 if it did not, and 8 if it is
# still running after 30 minutes. A failed request exits with 1.
set -euo pipefail

usage="usage: handover-curl.sh FROM TO REASON"
from=${1:?$usage} to=${2:?$usage} reason=${3:?$usage}
: "${PINWARD_ADDR:?}" "${PINWARD_TOKEN:?}"

# api PATH [CURL OPTION...] prints the reply, trying again while the server is
# away. The token goes through standard input: anyone can read an argument.
api() {
  local reply try status
  for try in {1..30}; do
    status=0
    reply=$(printf 'Authorization: Bearer %s\n' "$PINWARD_TOKEN" |
      curl --silent --show-error --fail-with-body --max-time 60 --header @- "${@:2}" "${PINWARD_ADDR%/}$1") || status=$?
    case $status in
    0) printf '%s\n' "$reply" && return ;;
    22) break ;; # the server refused, and the reply says why
    *) sleep "$((try < 5 ? try : 5))" ;;
    esac
  done
  printf '%s\n' "$reply" >&2
  return 1
}

# quote TEXT prints a JSON string.
quote() {
  local text=${1//\\/\\\\}
  text=${text//\"/\\\"}
  printf '"%s"' "${text//[[:cntrl:]]/ }"
}

# member NAME JSON prints the first string member of that name.
member() {
  local pattern="\"$1\": *\"([^\"]*)\""
  [[ $2 =~ $pattern ]] && printf '%s' "${BASH_REMATCH[1]}"
}

# With the key, a request that is sent twice makes one handover.
handover=$(api /v1/handovers \
  --header "Idempotency-Key: handover-$$-$RANDOM-$RANDOM-$RANDOM" \
  --header 'Content-Type: application/json' \
  --data "{\"from\": $(quote "$from"), \"to\": $(quote "$to"), \"reason\": $(quote "$reason"), \"assign\": true}")
id=$(member id "$handover")

# The server holds each question for up to 25 seconds. A summary has no items,
# so its only state is the handover's.
state=running
while [[ $state == running ]] && ((SECONDS < 1800)); do
  summary=$(api "/v1/handovers/$id?summary=true" --header 'Prefer: wait=25')
  state=$(member state "$summary")
done

api "/v1/handovers/$id"
echo "The handover is $state." >&2
case $state in
completed) exit 0 ;;
running) exit 8 ;;
*) exit 3 ;;
esac
