"""What differs between two versions of a mesh, and what each difference reaches."""
