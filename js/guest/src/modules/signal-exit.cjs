// For proper-lockfile. The real package would take over the signals and the exit of a process that threads share.
// A lock that a dead guest held goes stale by itself.
module.exports = () => () => {};
