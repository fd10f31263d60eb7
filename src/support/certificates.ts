/** Variables that name a file of trusted certificates. */
export const CERTIFICATE_FILE_VARIABLES = [
  ...['SSL_CERT_FILE', 'NIX_SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE'],
  ...['AWS_CA_BUNDLE', 'GIT_SSL_CAINFO', 'PIP_CERT', 'CARGO_HTTP_CAINFO', 'DENO_CERT', 'BUNDLE_SSL_CA_CERT'],
  ...['npm_config_cafile', 'NPM_CONFIG_CAFILE', 'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH'],
];

/** Every agent inherits these, and the sandbox shows the files and folders that they name. */
export const CERTIFICATE_VARIABLES = [...CERTIFICATE_FILE_VARIABLES, 'SSL_CERT_DIR', 'GIT_SSL_CAPATH'];
