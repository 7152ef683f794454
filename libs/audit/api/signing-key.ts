import { createPrivateKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { DecklogError } from '../../contracts/index.js';
import { DataFolder, Settings } from '../../settings/index.js';

/** Signs checkpoints. It is a file, so that whoever can write to the log cannot also sign for it. */
@Injectable()
export class SigningKey implements OnModuleInit {
  private readonly file: string;

  constructor({ data }: Settings) {
    this.file = new DataFolder(data).auditKeyFile;
  }

  /** It is there from the first start, so that every backup has it and a second server can be given it. */
  onModuleInit(): void {
    this.makeIfMissing();
  }

  /** One that is damaged is never replaced, since others may trust it. */
  load(): KeyObject {
    try {
      this.makeIfMissing();
      const key = createPrivateKey(readFileSync(this.file));
      if (key.asymmetricKeyType === 'ed25519') return key;
      throw new Error('It is of another kind.');
    } catch (cause) {
      throw new DecklogError(
        'unavailable',
        "audit-key.pem in the server's data folder cannot be used as an Ed25519 private key.",
        'Restore it from a backup, or move it away to have a new one made.',
        { cause },
      );
    }
  }

  private makeIfMissing(): void {
    if (existsSync(this.file)) return;
    const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
    writeFileSync(this.file, pem, { mode: 0o600, flag: 'wx', flush: true });
  }
}
