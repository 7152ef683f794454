import pRetry from 'p-retry';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import type { AuditFilter } from '../../../libs/client/index.js';
import { isRetryable } from '../../../libs/client/options.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { remark } from '../terminal/output.js';

/** Well within the minute after which proxies commonly drop a silent request. */
const WAIT_SECONDS = 25;
const MAX_RETRY_DELAY_MS = 5000;

/** It asks for more only once the reader has taken the last, so a slow one costs the server nothing. */
export async function* follow(client: HttpApi, filter: AuditFilter, after?: string): AsyncGenerator<object> {
  for (;;) {
    const { items, nextCursor } = await pRetry(
      () => client.audit.feed({ ...filter, after, wait: WAIT_SECONDS }),
      {
        retries: Infinity,
        minTimeout: 200,
        maxTimeout: MAX_RETRY_DELAY_MS,
        shouldRetry: ({ error, attemptNumber }) => {
          const willPass = error instanceof DecklogError && isRetryable(error.code);
          if (willPass && attemptNumber === 1) remark(`${error.message} Trying again.`);
          return willPass;
        },
      },
    );
    yield* items;
    after = nextCursor;
  }
}
