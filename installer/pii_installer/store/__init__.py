"""Where installed models are kept, with their manifests and tuned graphs."""
