//! Gets and renews a public certificate. The authority checks the domain on the TLS listener itself
//! (RFC 8737), so no other port is needed.

use std::{convert::Infallible, path::PathBuf, pin::Pin, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use bytes::Bytes;
use instant_acme::{
    Account, AuthorizationStatus, BodyWrapper, BytesResponse, ChallengeType, HttpClient,
    Identifier, LetsEncrypt, NewAccount, NewOrder, Order, OrderStatus, RetryPolicy,
};
use rcgen::{CertificateParams, CustomExtension};

use super::{Tls, certificate::self_signed};
use crate::{
    config::{DataDir, Settings, outbound},
    health::Status,
    model::{Time, secret},
    platform, text,
};

pub const CHALLENGE_PROTOCOL: &[u8] = b"acme-tls/1";
/// Growing fourfold, this stays within Let's Encrypt's five failures an hour.
const FIRST_RETRY: Duration = Duration::from_secs(15);
const LAST_RETRY: Duration = Duration::from_secs(6 * 3600);
/// By the wall clock, which goes on while the machine sleeps.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
const ORDER_TIMEOUT: Duration = Duration::from_secs(180);
const WARNING: &str = "certificate";

#[derive(Clone, Debug)]
pub struct Acme {
    pub domain: String,
    directory: String,
    /// The key and the chain.
    pub file: PathBuf,
    account_file: PathBuf,
}

impl Acme {
    /// Its files are named after the directory, so that a test authority's are never taken for real.
    pub fn of(settings: &Settings, data: &DataDir) -> Option<Self> {
        let domain = settings.acme.clone()?.0;
        let directory = match &settings.acme_directory {
            Some(url) => url.0.to_string(),
            None => LetsEncrypt::Production.url().to_owned(),
        };
        let folder = data.join("acme").join(&secret::digest(&directory)[..12]);
        Some(Self {
            file: folder.join(format!("{domain}.pem")),
            account_file: folder.join("account.json"),
            domain,
            directory,
        })
    }

    pub async fn keep_current(self, tls: Arc<Tls>, status: Status) -> Infallible {
        let mut pause = FIRST_RETRY;
        loop {
            while self.file.exists() && Time::now() < tls.certificate().renewal_time() {
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
            let outcome = tokio::time::timeout(ORDER_TIMEOUT, self.obtain(&tls)).await;
            tls.set_challenge(None);
            match outcome.with_context(|| t!("acme-timed-out")).flatten() {
                Ok(()) => {
                    status.withdraw_warning(WARNING);
                    pause = FIRST_RETRY;
                    // The certificate watcher takes it up meanwhile.
                    tokio::time::sleep(FIRST_RETRY).await;
                }
                Err(error) => {
                    status.warn(
                        WARNING,
                        WARNING,
                        message!("acme-failed", domain = self.domain, error),
                        message!("remedy-acme-reachability"),
                    );
                    tokio::time::sleep(pause).await;
                    pause = (pause * 4).min(LAST_RETRY);
                }
            }
        }
    }

    async fn obtain(&self, tls: &Tls) -> anyhow::Result<()> {
        let identifiers = [Identifier::Dns(self.domain.clone())];
        let ordered = self
            .account()
            .await?
            .new_order(&NewOrder::new(&identifiers))
            .await;
        if let Err(instant_acme::Error::Api(problem)) = &ordered
            && problem
                .r#type
                .as_deref()
                .is_some_and(|kind| kind.ends_with(":accountDoesNotExist"))
        {
            std::fs::remove_file(&self.account_file)?;
        }
        let mut order = ordered?;
        self.offer_proof(&mut order, tls).await?;
        let patience = RetryPolicy::new().timeout(ORDER_TIMEOUT);
        if order.poll_ready(&patience).await? != OrderStatus::Ready {
            bail!(
                "{}",
                why_refused(&mut order)
                    .await
                    .unwrap_or_else(|| t!("acme-order-refused"))
            );
        }
        let key = order.finalize().await?;
        let chain = order.poll_certificate(&patience).await?;
        Ok(platform::write_private(&self.file, key + &chain)?)
    }

    async fn offer_proof(&self, order: &mut Order, tls: &Tls) -> anyhow::Result<()> {
        let mut authorizations = order.authorizations();
        let mut authorization = authorizations
            .next()
            .await
            .with_context(|| t!("acme-authorization-missing"))??;
        if authorization.status == AuthorizationStatus::Valid {
            return Ok(());
        }
        let mut challenge = authorization
            .challenge(ChallengeType::TlsAlpn01)
            .with_context(|| t!("acme-challenge-missing"))?;
        let mut params = CertificateParams::new([self.domain.clone()])?;
        let proof = challenge.key_authorization().digest().as_ref().to_vec();
        params.custom_extensions = vec![CustomExtension::new_acme_identifier(&proof)];
        tls.set_challenge(Some(self_signed(&params)?));
        Ok(challenge.set_ready().await?)
    }

    async fn account(&self) -> anyhow::Result<Account> {
        let agent = concat!("dsh-gateway/", env!("CARGO_PKG_VERSION"));
        let http = outbound::client_for(&self.directory.parse()?)?;
        let http = http.user_agent(agent).build()?;
        let builder = Account::builder_with_http(Box::new(Http(http)));
        if self.account_file.exists() {
            let credentials =
                serde_json::from_str(&text::read(&self.account_file)?).with_context(|| {
                    t!(
                        "acme-account-damaged",
                        account_file = self.account_file.display()
                    )
                })?;
            return Ok(builder.from_credentials(credentials).await?);
        }
        let request = NewAccount {
            contact: &[],
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let (account, credentials) = builder
            .create(&request, self.directory.clone(), None)
            .await?;
        platform::create_private_dir(self.account_file.parent().unwrap_or(&self.account_file))?;
        platform::write_private(&self.account_file, serde_json::to_vec(&credentials)?)?;
        Ok(account)
    }
}

async fn why_refused(order: &mut Order) -> Option<String> {
    let mut authorizations = order.authorizations();
    let mut authorization = authorizations.next().await?.ok()?;
    let challenges = &authorization.refresh().await.ok()?.challenges;
    challenges
        .iter()
        .find_map(|challenge| challenge.error.as_ref())
        .map(ToString::to_string)
}

/// The client that the rest of the gateway uses, which knows the system's proxy.
struct Http(reqwest::Client);

impl HttpClient for Http {
    fn request(
        &self,
        request: http::Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, instant_acme::Error>> + Send>> {
        let client = self.0.clone();
        let send = async move {
            let response = client
                .execute(request.map(reqwest::Body::wrap).try_into()?)
                .await?;
            anyhow::Ok(http::Response::from(response).into())
        };
        Box::pin(async {
            send.await
                .map_err(|error| instant_acme::Error::Other(format!("{error:#}").into()))
        })
    }
}
