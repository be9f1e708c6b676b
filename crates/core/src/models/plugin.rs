use pier_model::ProviderRegistration;

/// The part of a plugin's instance that has to do with models.
pub trait ModelPlugin: Send + Sync {
    /// Read when the thread's model is resolved.
    fn providers(&self) -> Vec<ProviderRegistration>;
}
