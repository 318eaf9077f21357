#!/usr/bin/env bash
# Assigns every number that one person owns to another, and prints the receipt.
#
#   handover-cli.sh FROM TO REASON
#
# PINWARD_ADDR names the server. PINWARD_TOKEN has the role automation or admin.
set -euo pipefail

usage="usage: handover-cli.sh FROM TO REASON"
from=${1:?$usage} to=${2:?$usage} reason=${3:?$usage}

status=0
pinward handover propose --from "$from" --to "$to" --assign --reason "$reason" --timeout 30m || status=$?

case $status in
0) echo "The handover is complete." >&2 ;;
3) echo "Some numbers need a person: the receipt names them." >&2 ;;
8) echo "The handover is still running on the server." >&2 ;;
esac
exit "$status"
