"""Teaching the model a site: gathering frames, and exporting what people made of them."""
