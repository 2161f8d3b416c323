services:
  flavormix:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - "8501:8501"
    environment:
      # Left empty, a token is made up and printed in the log.
      FLAVORMIX_TOKEN: ${FLAVORMIX_TOKEN:-}
      FLAVORMIX_TIME_LIMIT: "600"
      FLAVORMIX_JOB_MEMORY_MB: "1500"
      FLAVORMIX_UPLOAD_MB: "200"
    volumes:
      - cache:/cache
    mem_limit: 4g
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  cache:
