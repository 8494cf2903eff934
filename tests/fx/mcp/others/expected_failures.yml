# Extensions of the protocol that fx does not have.
client:
  # Signing in as a service, or through a company's identity provider. fx signs in as its user.
  - auth/client-credentials-jwt
  - auth/client-credentials-basic
  - auth/enterprise-managed-authorization
  - auth/wif-jwt-bearer
  # Tokens that are bound to a key.
  - auth/dpop
  - auth/dpop-nonce
