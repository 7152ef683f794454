import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { defaultClientConditions, defineConfig, type Plugin } from 'vite';

/** The server sends these copies as they are, so that no request spends time on compression. */
const precompress: Plugin = {
  name: 'precompress',
  async writeBundle({ dir = '' }, bundle) {
    for (const name of Object.keys(bundle).filter((name) => name.startsWith('assets/'))) {
      const path = `${dir}/${name}`;
      const bytes = await this.fs.readFile(path);
      await this.fs.writeFile(`${path}.gz`, gzipSync(bytes, { level: 9 }));
      await this.fs.writeFile(
        `${path}.br`,
        brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }),
      );
    }
  },
};

export default defineConfig({
  logLevel: 'warn',
  base: '/cockpit/',
  html: { cspNonce: 'DECKLOG_NONCE' },
  plugins: [precompress],
  // The Markdown parser's browser build decodes entities through innerHTML, which the page's policy forbids.
  resolve: { conditions: ['worker', ...defaultClientConditions] },
  build: {
    outDir: '../../dist/apps/cockpit',
    emptyOutDir: true,
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    rolldownOptions: { checks: { moduleLevelDirective: false, bundlerTimings: false } },
    license: { fileName: 'licenses.md' },
  },
});
