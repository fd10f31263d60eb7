// Loaded into the process that is measured, which then tells its parent its CPU time when asked.
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send((user + system) / 1000);
});
