"""Pull requests and issues on GitHub, GitLab and Gitea or Forgejo."""
