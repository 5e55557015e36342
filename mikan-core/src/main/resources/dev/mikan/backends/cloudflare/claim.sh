# shellcheck shell=sh
# Two modes can name one sandbox: cloudflare:bot with the key 2-x, and cloudflare:bot-2 with the key x. The first to
# come has it, for as long as its files last.

# mikan_claim SANDBOX ID: fails if another ID has the sandbox.
mikan_claim() {
    (set -C && echo "$2" >"/tmp/.mikan-owner-$1") 2>/dev/null
    case $(cat "/tmp/.mikan-owner-$1" 2>/dev/null) in '' | "$2") ;; *) return 1 ;; esac
}
