/** Of Tallygate's own kinds, labels and annotations. */
export const API_GROUP = 'tallygate.dev';
export const API_VERSION = `${API_GROUP}/v1alpha1`;
