import { fromPack } from './install.js';
import { checkInstalledPackage } from './installed-package.js';

checkInstalledPackage(fromPack);
