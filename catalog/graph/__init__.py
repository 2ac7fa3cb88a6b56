"""A view of one revision: REFs, paging, walks and column flow."""
