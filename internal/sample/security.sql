{{/* Each table's query. A power of a uniform number skews it towards zero. */}}

{{/* Times are in row order, and four times as dense at noon as at midnight. */}}
{{define "events" -}}
SELECT i, make_timestamp({{.Start}} + (86400e6 * (elapsed + 0.1 * sin(2 * pi() * elapsed)))::BIGINT) AS ts, elapsed,
       {{uniform 0}} AS a, {{uniform 1}} AS b, {{uniform 2}} AS c, {{uniform 3}} AS d,
       {{uniform 4}} AS e, {{uniform 5}} AS f, {{uniform 6}} AS g, {{uniform 7}} AS h
FROM (SELECT range + {{.First}} AS i, range / {{.Rows}} * {{.Days}} AS elapsed FROM range({{.Rows}}))
{{- end}}

{{define "address"}}concat('100.', 64 + address // 65536, '.', address // 256 % 256, '.', address % 256){{end}}

{{define "applications"}}
SELECT * FROM (VALUES
  ('mail', 'Workplace', 1), ('chat', 'Workplace', 2), ('vpn', 'Network', 1), ('wiki', 'Workplace', 3),
  ('git', 'Platform', 1), ('crm', 'Business Systems', 2), ('cloud-console', 'Platform', 1),
  ('helpdesk', 'Workplace', 3), ('payroll', 'Business Systems', 1), ('bastion', 'Network', 1)
) AS applications(app, team, tier)
{{end}}

{{define "users"}}
SELECT i::INTEGER AS user_id, concat('user', lpad(i::VARCHAR, 4, '0')) AS user_name,
       {{pick "a * a" "Engineering" "Sales" "Support" "Operations" "Marketing" "Finance" "Legal" "Security"}} AS department,
       {{pick "b * b" "employee" "employee" "contractor" "service"}} AS account_type,
       c < 0.03 AS is_admin
FROM (SELECT i, {{uniform 0}} AS a, {{uniform 1}} AS b, {{uniform 2}} AS c FROM (SELECT range AS i FROM range(5000)))
{{end}}

{{define "hosts"}}
SELECT i::INTEGER AS host_id, concat('host-', lpad(i::VARCHAR, 4, '0')) AS hostname,
       {{pick "a * a" "Linux" "Windows" "macOS"}} AS os,
       {{pick "b * b" "office" "production" "staging" "lab"}} AS environment,
       {{pick "c * c" "low" "medium" "high"}} AS criticality
FROM (SELECT i, {{uniform 0}} AS a, {{uniform 1}} AS b, {{uniform 2}} AS c FROM (SELECT range AS i FROM range(2000)))
{{end}}

{{define "ip_reputation"}}
SELECT {{template "address"}} AS ip, (50 + 50 * a)::INTEGER AS score,
       {{pick "b * b" "scanner" "proxy" "botnet" "tor exit" "phishing"}} AS category
FROM (SELECT i * 50 + 7 AS address, {{uniform 0}} AS a, {{uniform 1}} AS b
      FROM (SELECT range AS i FROM range({{.Addresses}} // 50)))
{{end}}

{{define "malware_detections"}}
SELECT i AS detection_id, ts, floor(2000 * a * a * a)::INTEGER AS host_id,
       {{pick "b * b" "adware" "trojan" "infostealer" "miner" "backdoor" "ransomware"}} AS family,
       {{pick "c * c" "low" "medium" "high" "critical"}} AS severity,
       {{pick "d * d * d" "quarantined" "blocked" "allowed"}} AS response,
       md5(floor(300 * e * e)::VARCHAR) AS file_hash
FROM ({{template "events" .}})
{{end}}

{{define "process_events"}}
SELECT i AS event_id, ts, floor(2000 * a * a)::INTEGER AS host_id, floor(5000 * b * b)::INTEGER AS user_id,
       {{pick "c * c * c" "chrome" "bash" "python" "git" "node" "ssh" "java" "curl" "powershell" "sudo" "certutil" "nc"}} AS process_name,
       {{pick "d * d" "systemd" "explorer" "bash" "sshd" "cron" "winword"}} AS parent_name,
       e < 0.04 AS elevated, (5 / (1.001 - f))::INTEGER AS cpu_ms
FROM ({{template "events" .}})
{{end}}

{{/* Addresses in ip_reputation mostly fail, and day 38 has a password-spraying attack. */}}
{{define "auth_events"}}
SELECT i AS event_id, ts, floor(5000 * b * b)::INTEGER AS user_id, floor(2000 * c * c)::INTEGER AS host_id,
       {{template "address"}} AS source_ip,
       {{pick "a * a * a" "US" "GB" "DE" "IN" "CA" "FR" "NL" "BR" "JP" "AU" "SG" "ES" "PL" "SE" "MX" "KR" "ZA" "TR" "VN" "NG"}} AS country,
       {{pick "d * d" "mail" "chat" "vpn" "wiki" "git" "crm" "cloud-console" "helpdesk" "payroll" "bastion"}} AS app,
       {{pick "e * e" "sso" "password" "passkey" "api key"}} AS method,
       CASE WHEN f < 0.002 THEN 'locked'
            WHEN f < 0.02 THEN 'mfa denied'
            WHEN f < 0.07 OR (address % 50 = 7 AND f < 0.8) OR (floor(elapsed) = 38 AND f < 0.3) THEN 'failure'
            ELSE 'success' END AS outcome,
       (20 + 60 * d - 90 * ln(1 - g))::INTEGER AS latency_ms,
       round(100 * (1 - f) * h * h, 1) AS risk_score,
       concat('{"client":{"os":"', {{pick "h * h" "Windows" "macOS" "iOS" "Android" "Linux" "ChromeOS"}},
              '","managed":', CASE WHEN c < 0.8 THEN 'true' ELSE 'false' END,
              '},"tls":"', CASE WHEN g < 0.9 THEN '1.3' ELSE '1.2' END, '"}') AS details
FROM (SELECT *, floor({{.Addresses}} * a * a)::INTEGER AS address FROM ({{template "events" .}}))
{{end}}
