import { fromGit } from './install.js';
import { checkInstalledPackage } from './installed-package.js';

checkInstalledPackage(fromGit);
