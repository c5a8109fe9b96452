# Ana and all that she says are invented.
profile:
  primary_user_name: Ana
  timezone: Europe/Lisbon
recall:
  mode: keyword
connectors:
  filewatch: {enabled: false}
notifications:
  webhook: {enabled: true, url: "${ALERT_URL}"}
