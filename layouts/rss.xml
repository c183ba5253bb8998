{{- if and .IsHome (not hugo.IsServer) (not (urls.Parse site.BaseURL).Host) -}}
  {{- warnidf "no-base-url" "The feed and the sitemap are invalid without the site's full address. Before you publish, set baseURL in hugo.toml, or build with --baseURL https://example.org/." -}}
{{- end -}}
{{- printf "<?xml version=\"1.0\" encoding=\"utf-8\"?>" | safeHTML }}
<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom">
  <channel>
    <title>{{ if not .IsHome }}{{ partial "title.html" . }} · {{ end }}{{ site.Title }}</title>
    <link>{{ .Permalink }}</link>
    <description>{{ site.Params.description }}</description>
    <language>{{ site.Language.Locale }}</language>
    {{ printf "<atom:link href=%q rel=\"self\" type=\"application/rss+xml\"/>" (.OutputFormats.Get "rss").Permalink | safeHTML }}
    {{- range $item := partial "feed-items.html" . }}{{ with .post }}
    <item>
      <title>{{ partial "title.html" . }}</title>
      <link>{{ .Permalink }}</link>
      {{- /* A retraction gets an id of its own, so that those who read the post see it as unread. */}}
      <guid>{{ .Permalink }}{{ if .Params.retracted }}#retracted-{{ $item.date.Unix }}{{ end }}</guid>
      <pubDate>{{ $item.date.Format "Mon, 02 Jan 2006 15:04:05 -0700" | safeHTML }}</pubDate>
      {{- $items := slice }}
      {{- range .Params.tldr }}{{ $items = $items | append (printf "<li>%s</li>" (htmlEscape .)) }}{{ end }}
      {{- $html := printf "<p>%s</p>" (htmlEscape .Description) }}
      {{- with $items }}{{ $html = printf "<ul>%s</ul>" (delimit . "") }}{{ end }}
      {{- with partial "replacement.html" . }}
        {{- $html = printf `%s<p>Read <a href="%s">its replacement</a> instead.</p>` $html (htmlEscape .Permalink) }}
      {{- end }}
      <description>{{ transform.XMLEscape $html | safeHTML }}</description>
    </item>
    {{- end }}{{ end }}
  </channel>
</rss>
