//! Certificates for servers on 127.0.0.1.

use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

/// Who signs a server's certificate.
#[derive(Clone, Copy)]
pub enum Signer {
    /// A CA with a key of its own.
    SeparateCa,
    /// The certificate is its own CA, as local control planes often have it.
    Itself,
}

/// Writes ca.crt, tls.crt and tls.key into `folder`, and returns the CA's PEM.
pub fn make_certificates(folder: &Path, signer: Signer) -> String {
    let serving = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let mut ca = match signer {
        Signer::SeparateCa => CertificateParams::default(),
        Signer::Itself => serving.clone(),
    };
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, "lab CA");
    let ca_key = KeyPair::generate().unwrap();
    let ca_pem = ca.self_signed(&ca_key).unwrap().pem();

    let write = |name: &str, text: &str| std::fs::write(folder.join(name), text).unwrap();
    write("ca.crt", &ca_pem);
    match signer {
        Signer::SeparateCa => {
            let key = KeyPair::generate().unwrap();
            let issuer = Issuer::from_params(&ca, &ca_key);
            write("tls.crt", &serving.signed_by(&key, &issuer).unwrap().pem());
            write("tls.key", &key.serialize_pem());
        }
        Signer::Itself => {
            write("tls.crt", &ca_pem);
            write("tls.key", &ca_key.serialize_pem());
        }
    }
    ca_pem
}
