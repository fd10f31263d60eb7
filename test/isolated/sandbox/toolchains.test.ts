import { expect, onTestFinished, test, vi } from 'vitest';
import { createLab } from './lab.js';

test.for([false, true])('the locations of toolchains pass only outside the sandbox (sandbox: %s)', async (sandbox) => {
  const names = ['JAVA_HOME', 'VIRTUAL_ENV', 'CONDA_PREFIX', 'GOPATH', 'RUSTUP_HOME', 'NVM_DIR'];
  for (const name of [...names, 'CARGO_REGISTRY_TOKEN']) vi.stubEnv(name, `/dummy/${name}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { output } = await createLab().open({ sandbox });
  const passed = (await output('env')).match(/(?<==\/dummy\/)\w+/g) ?? [];
  expect(passed.sort()).toEqual(sandbox ? [] : names.sort());
});
