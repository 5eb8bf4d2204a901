import { parseImage } from '../../../k8s/pods/image.js';
import { defineParser, type Overload } from './overload.js';

/** Tallygate's own. Kubernetes has none like it. */
export const IMAGES: readonly Overload[] = [defineParser('image', 'map', parseImage)];
