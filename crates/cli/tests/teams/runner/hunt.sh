# Prints where it finds a credential of the tests', plain or as git sends it.
wanted='hunted-[a-z]*-0123\|eC1hY2Nlc3MtdG9rZW4[6]'
env | grep -q "$wanted" && echo found in the environment
git config --list | grep -q "$wanted" && echo found in git config
grep -rlsa "$wanted" /proc/[0-9]*/environ /proc/[0-9]*/cmdline /work /etc /home /tmp /pier "$@" \
  --exclude-dir=bin --exclude-dir=codex --exclude-dir=certs --exclude-dir=fonts | sort -u | sed 's/^/found in /'
echo hunt over
