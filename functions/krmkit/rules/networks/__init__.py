"""A cluster's ranges, DNS address and API endpoint, and the addons that must agree with them."""
