//! Which servers are believed, as libpq's `sslmode` has it, and how the client proves itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

use crate::Problem;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Trust {
    /// The traffic is only encrypted.
    Anyone,
    /// One that the certificates in a file vouch for, or else those of the system.
    Roots { file: Option<PathBuf>, checks_name: bool },
}

#[derive(Clone)]
pub(super) struct Identity {
    pub(super) certificate: PathBuf,
    /// Unless it is in the certificate's file.
    pub(super) key: Option<PathBuf>,
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    roots: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn read_pem<T: PemObject>(file: &Path) -> Result<Vec<T>, pem::Error> {
    let bytes = std::fs::read(file).map_err(pem::Error::Io)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let items: Vec<T> = T::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>()?;
    if items.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(items) }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    read_pem(file).map_err(|error| match error {
        pem::Error::NoItemsFound => format!("{} has no PEM certificate", file.display()),
        _ => format!("{}: {error}", file.display()),
    })
}

/// rustls reads only version 3 of X.509, and the recipe in PostgreSQL's manual can give version 1.
fn key_if_version_1(certificate: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoDer<'static>> {
    let certificate = Certificate::from_der(certificate).ok()?;
    let content = certificate.tbs_certificate();
    let key = content.subject_public_key_info().to_der().ok()?;
    (content.version() == Version::V1).then(|| key.into())
}

fn parse<'a>(certificate: &'a CertificateDer<'a>) -> Result<ParsedCertificate<'a>, Error> {
    ParsedCertificate::try_from(certificate).map_err(|error| match key_if_version_1(certificate) {
        Some(_) => Error::General(
            "its certificate is of X.509 version 1; to be checked, it must be issued with a subjectAltName".into(),
        ),
        None => error,
    })
}

fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    key_if_version_1(certificate)
        .map_or_else(|| Ok(parse(certificate)?.subject_public_key_info()), Ok)
}

impl Identity {
    fn load(&self, provider: &CryptoProvider) -> Result<SingleCertAndKey, String> {
        let chain = certificates(&self.certificate)?;
        // The file is not named, in case the key itself was given for its name.
        let key = read_pem::<PrivateKeyDer<'_>>(self.key.as_ref().unwrap_or(&self.certificate))
            .map_err(|error| format!("its key cannot be read: {error}"))?
            .remove(0);
        let key = provider.key_provider.load_private_key(key).map_err(|error| error.to_string())?;
        if key.public_key() != public_key(&chain[0]).ok() {
            return Err(format!("the key is not that of {}", self.certificate.display()));
        }
        Ok(CertifiedKey::new(chain, key).into())
    }
}

pub(super) fn connector(
    trust: &Trust,
    identity: Option<&Identity>,
) -> Result<MakeRustlsConnect, Problem> {
    let roots = match trust {
        Trust::Anyone => Vec::new(),
        Trust::Roots { file: None, .. } => rustls_native_certs::load_native_certs().certs,
        Trust::Roots { file: Some(file), .. } => certificates(file).map_err(Problem::Insecure)?,
    };
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds quickly anywhere")]
    let provider = Arc::new(ring::default_provider());
    let verifier = Verifier {
        trust: trust.clone(),
        roots,
        algorithms: provider.signature_verification_algorithms,
    };
    let mut config = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| Problem::Insecure(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    if let Some(identity) = identity {
        let identity = identity.load(&provider).map_err(Problem::Unidentified)?;
        config.client_auth_cert_resolver = Arc::new(identity);
    }
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok(MakeRustlsConnect::new(config))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Trust::Roots { file, checks_name } = &self.trust {
            // A self-signed server is trusted by naming its own certificate.
            if !(file.is_some() && self.roots.contains(certificate)) {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(self.roots.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(
                    &parse(certificate)?,
                    &roots,
                    chain,
                    now,
                    self.algorithms.all,
                )?;
            }
            checks_name.then(|| verify_server_name(&parse(certificate)?, name)).transpose()?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &public_key(certificate)?,
            signature,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
