# The runner's git steps. The first argument names one, and the caller has checked the others.
# /pier/git is the job's history, or the clean clone that a commit is made in. /pier/marks has earlier states of the
# work tree. Only these steps write to either.
set -eu
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_TEMPLATE_DIR= GIT_TERMINAL_PROMPT=0
export GIT_DIR=/pier/git
CONFLICT=65

git() {
  command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c gc.auto=0 -c maintenance.auto=false \
    -c init.defaultBranch=main -c advice.detachedHead=false "$@"
}

# A redirect would take the token along.
remote() {
  export REMOTE_HEADER="${REMOTE_HEADER:-}"
  git --config-env=http.extraHeader=REMOTE_HEADER -c http.followRedirects=false \
    -c http.lowSpeedLimit=1 -c http.lowSpeedTime=300 "$@"
}

# Looks at the work tree through a new repository whose index is the commit $1, and never through its own .git.
inspect() {
  GIT_DIR=/tmp/git
  export GIT_WORK_TREE=/work
  git init -q
  mkdir -p /pier/marks/objects
  export GIT_OBJECT_DIRECTORY=/pier/marks/objects GIT_ALTERNATE_OBJECT_DIRECTORIES=/pier/git/objects
  git read-tree "$1"
}

# Stages the work tree on the commit $1, but for what the set-up did to files that nothing has changed since.
stage_change() {
  inspect "$1"
  git add --all
  [ -e /pier/marks/after-set-up ] || return 0
  git diff-tree -r "$(cat /pier/marks/after-set-up)" "$(git write-tree)" >/tmp/changed
  git read-tree "$(cat /pier/marks/before-set-up)"
  sed -E 's/^:[0-7]+ ([0-7]+) [0-9a-f]+ ([0-9a-f]+) [A-Z]/\1 \2/' /tmp/changed | git update-index --index-info
}

step_version() {
  git version
}

# Arguments: the head, and the base if there is one. Prints their commits, and their merge base if they have one.
step_fetch() {
  find "$GIT_DIR" -name '*.lock' -delete
  git init -q --bare
  remote fetch -q --no-tags "$REMOTE" "+$1:refs/pier/head" ${2:+"+$2:refs/pier/base"}
  git rev-parse 'refs/pier/head^{commit}' ${2:+'refs/pier/base^{commit}'}
  [ -z "${2:-}" ] || git merge-base refs/pier/head refs/pier/base || true
}

# Checks out the commit $1 in the current folder, which is empty.
step_check_out() {
  GIT_DIR=$PWD/.git
  git init -q
  echo /pier/git/objects >"$GIT_DIR/objects/info/alternates"
  git config user.name Codex
  git config user.email codex@localhost
  git checkout -q --detach "$1"
}

# Runs the other arguments in a checkout of the commit $1.
step_visit() {
  mkdir /tmp/tree
  cd /tmp/tree
  step_check_out "$1"
  shift
  unset GIT_DIR
  exec "$@"
}

step_apply() {
  inspect "$1"
  git update-index -q --refresh
  git apply --index --whitespace=nowarn /pier/patch || exit $CONFLICT
}

# Keeps the whole work tree under the name $2.
step_mark() {
  inspect "$1"
  git add --all
  git write-tree >"/pier/marks/$2"
}

step_mark_change() {
  stage_change "$1"
  git write-tree >"/pier/marks/$2"
}

# Takes the work tree back to the mark $2. Ignored files stay as they are.
step_undo() {
  inspect "$1"
  git read-tree "$(cat "/pier/marks/$2")"
  git update-index -q --refresh
  git checkout-index --all --force
  git ls-files -z --others --exclude-standard >/tmp/strays
  xargs -0 rm -rf -- </tmp/strays
}

step_check() {
  stage_change "$1"
  git -c core.whitespace=cr-at-eol diff-index --cached --check "$1"
}

# Prints the changed names, a NUL and the patch. With $2, every file is encoded as binary files are.
step_export() {
  stage_change "$1"
  if [ -n "${2:-}" ]; then
    mkdir -p "$GIT_DIR/info"
    echo '* -diff' >"$GIT_DIR/info/attributes"
  fi
  git diff-index --cached --name-only -z "$1"
  printf '\0'
  git diff-index --cached --patch --binary "$1"
}

# Commits the patch on the parent $1. Prints the changed names, a NUL and the commit.
step_commit() {
  git init -q --bare
  remote fetch -q --no-tags --depth=1 "$REMOTE" "$1:refs/pier/parent"
  git read-tree "$1"
  git apply --cached --whitespace=nowarn /pier/patch || exit $CONFLICT
  git diff-index --cached --name-only -z "$1"
  printf '\0'
  git commit-tree -p "$1" "$(git write-tree)"
}

step_list() {
  remote ls-remote "$REMOTE" "$1"
}

# Prints nothing if the remote's commit $1 has the commit $2 in its history.
step_lacks() {
  remote fetch -q --no-tags "$REMOTE" "$1"
  git rev-list --max-count=1 "$2" "^$1"
}

# Moves the ref $2 to the commit $1, only from $3: that commit's parent, or nothing for a new ref.
step_push() {
  remote push --no-verify "--force-with-lease=$2:$3" "$REMOTE" "$1:$2"
}

step=$1
shift
"step_$step" "$@"
