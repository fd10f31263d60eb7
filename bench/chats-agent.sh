# An agent that answers "Stream" with $1 times the text $2, 20 times a second. It is a shell, so that hundreds fit in memory.
update='{"sessionId":"session-1","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$2'"}}}'
while read -r line; do
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":1,"agentCapabilities":{}}' ;;
    *'"session/new"'*) result='{"sessionId":"session-1"}' ;;
    *'"session/prompt"'*) result='{"stopReason":"end_turn"}' ;;
    *) continue ;;
  esac
  if [[ $line == *'"Stream"'* ]]; then
    for ((sent = 0; sent < $1; sent++)); do
      printf '{"jsonrpc":"2.0","method":"session/update","params":%s}\n' "$update"
      # Nothing arrives during a turn, so this waits without starting a process.
      read -r -t 0.05
    done
  fi
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
